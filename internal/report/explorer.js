"use strict";

// The page is complete without this script, which adds the items' filter.
const filters = document.getElementById("filters");
if (filters) {
  const box = document.getElementById("filter");
  const onlyDisputed = document.getElementById("only-disputed");
  const items = [...document.querySelectorAll(".item")];
  let texts;
  filters.hidden = false;
  filters.addEventListener("input", () => {
    texts ??= items.map((item) => item.textContent.toLowerCase());
    const words = box.value.toLowerCase().split(/\s+/);
    items.forEach((item, i) => {
      const wanted = !onlyDisputed.checked || item.classList.contains("disputed");
      item.hidden = !(wanted && words.every((word) => texts[i].includes(word)));
    });
    const shown = items.filter((item) => !item.hidden).length;
    document.getElementById("matching").textContent = `${shown} of ${items.length}`;
  });
}
