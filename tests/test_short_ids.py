import re

from gitsnap.render.text import short_id

LONG = r"\d{8}T\d{6}-[0-9a-f]{6}"


def test_text_names_records_by_their_short_ids(repo, session):
    repo.write("a", "edited\n")
    absent = session.backup("absent")
    printed = [
        repo.snap(*command.split()).out for command in ("rewind pre -y", "undo -y", "show pre", "list S")
    ]
    printed.append(repo.snap("show", absent.id[-6:], "--raw", code=1).err)
    assert absent.id[-6:] in printed[-1]
    assert not re.findall(LONG, "".join(printed))


def test_an_id_stays_long_in_a_path_and_where_the_short_one_fits_two():
    one, other = "20300101T000000-abcdef", "20300102T000000-abcdef"
    for text in (f"S/{one}, S/{other}", f".git/gitsnap/damaged/{one}", f"{one}.md", f"in {one}/shared"):
        assert short_id(text) == text
    assert short_id(f"S/{one}, ({one}) {one}.2") == "S/abcdef, (abcdef) abcdef.2"
