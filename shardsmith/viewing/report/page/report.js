"use strict";

function setUpFilters(section) {
  const levels = [...section.querySelectorAll(".levels button")];
  const codes = section.querySelector("select");
  const search = section.querySelector("input");
  let level = "";

  function show(newLevel, code) {
    level = newLevel;
    codes.value = code;
    const words = search.value.trim().toLowerCase();
    for (const button of levels) button.setAttribute("aria-pressed", button.value === level);
    for (const group of section.querySelectorAll(".finding")) {
      const lines = [...group.querySelectorAll("li")];
      for (const line of lines) line.hidden = !line.textContent.toLowerCase().includes(words);
      const isChosen = ["", group.dataset.level].includes(level) && ["", group.dataset.code].includes(code);
      group.hidden = !isChosen || lines.every((line) => line.hidden);
    }
    section.querySelector("#no-match").hidden = section.querySelector(".finding:not([hidden])") !== null;
  }

  // A code has one level, so choosing either clears the other.
  for (const button of levels) button.addEventListener("click", () => show(button.value, ""));
  codes.addEventListener("change", () => show("", codes.value));
  search.addEventListener("input", () => show(level, codes.value));
  for (const link of document.querySelectorAll("a[data-code]")) {
    link.addEventListener("click", () => {
      search.value = "";
      show("", link.dataset.code);
    });
  }
}

function setUpEnlarging(dialog) {
  for (const cell of document.querySelectorAll(".cell")) {
    cell.addEventListener("click", () => {
      dialog.replaceChildren(cell.parentElement.cloneNode(true));
      dialog.showModal();
    });
  }
  dialog.addEventListener("click", (event) => {
    if (!event.target.closest("figcaption")) dialog.close();
  });
}

if (document.querySelector(".filters")) setUpFilters(document.getElementById("findings"));
setUpEnlarging(document.querySelector("dialog"));
