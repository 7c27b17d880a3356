"use strict";
// Conveniences only: the page reads the same without them.
document.documentElement.classList.add("scripted");

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let node = target; node; node = node.parentElement) {
    if (node.tagName === "DETAILS") node.open = true;
    node.hidden = false;
  }
  target?.scrollIntoView();
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  const copied = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(code.textContent))
    .then(() => true, () => document.execCommand("copy"));
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function filter(text) {
  const words = text.toLowerCase().split(/\s+/);
  for (const folder of document.querySelectorAll("#files .folder")) {
    const files = [...folder.querySelectorAll(".file")];
    for (const file of files) file.hidden = !words.every(word => file.dataset.path.toLowerCase().includes(word));
    folder.hidden = files.every(file => file.hidden);
  }
  document.getElementById("no-match").hidden = !!document.querySelector("#files .folder:not([hidden])");
}

function toggleAll(button) {
  const open = button.textContent === "Open all";
  for (const file of document.querySelectorAll("#files .file:not([hidden])")) file.open = open;
  button.textContent = open ? "Close all" : "Open all";
}

addEventListener("click", ({ target }) => {
  const command = target.closest(".command");
  const link = target.closest("a[href^='#']");
  if (command) copy(command.querySelector("button"));
  else if (link) reveal(link.getAttribute("href"));
  else if (target.id === "toggle") toggleAll(target);
});
document.getElementById("filter")?.addEventListener("input", ({ target }) => filter(target.value));
if (location.hash) reveal(location.hash);
