"""Make the README's pictures from a run of demo.sh. It needs Chromium and Pillow.

Usage: python3 docs/pictures.py
"""

import html
import os
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageChops, ImageOps

DOCS = Path(__file__).resolve().parent
_WITH_COLOUR = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "color.snap", "GIT_CONFIG_VALUE_0": "always"}
_TERMINAL = """<!doctype html><meta charset="utf-8"><style>
body { margin: 0; background: #16181d; color: #dfe3ea }
pre { margin: 0; font: 14px/1.45 monospace; white-space: pre-wrap }
.s1 { font-weight: bold } .s2 { color: #929aa8 } .s31 { color: #ff8078 }
.s32 { color: #7bd88f } .s33 { color: #f0c860 } .s36 { color: #72cfe0 }
</style><pre>"""


def terminal_page(output: str) -> str:
    """Return a page that shows coloured output as a terminal would."""

    def tag(style: re.Match[str]) -> str:
        return "</span>" if style[1] == "0" else f'<span class="s{style[1].replace(";", " s")}">'

    return _TERMINAL + re.sub(r"\x1b\[([\d;]+)m", tag, html.escape(output))


def photograph(page: Path, size: str) -> None:
    """Write docs/NAME.png from NAME.html, with few colours so that it stays small."""
    shot = page.with_suffix(".png")
    # Chromium will not start as root with its sandbox. The page is our own, and loads nothing.
    browser = [
        "chromium",
        "--headless",
        *["--no-sandbox"] * (os.geteuid() == 0),
        "--disable-background-networking",
    ]
    view = [
        "--hide-scrollbars",
        "--disable-lcd-text",
        "--force-device-scale-factor=1.5",
        f"--window-size={size}",
    ]
    files = [f"--user-data-dir={page.parent}/profile", f"--screenshot={shot}", page.as_uri()]
    subprocess.run([*browser, *view, *files], check=True, capture_output=True)
    image = Image.open(shot).convert("RGB")
    ground = image.getpixel((image.width - 1, 0))
    content = image.crop(ImageChops.difference(image, Image.new("RGB", image.size, ground)).getbbox())
    ImageOps.expand(content, 24, ground).quantize(128, Image.Quantize.FASTOCTREE).save(
        DOCS / shot.name, optimize=True
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        page, report = Path(scratch, "page.html"), Path(scratch, "report.html")
        demo = ["sh", str(DOCS / "demo.sh"), str(page)]
        done = subprocess.run(
            demo, env={**os.environ, **_WITH_COLOUR}, capture_output=True, text=True, check=True
        )
        said = "".join(re.findall(r"^(?:you|agent):.*\n", done.stderr, re.MULTILINE)[-2:])
        report.write_text(
            terminal_page(f"\x1b[2m{said}\x1b[0m\n$ git snap post\n{done.stdout}"), encoding="utf-8"
        )
        photograph(report, "880,700")
        photograph(page, "900,800")


if __name__ == "__main__":
    main()
