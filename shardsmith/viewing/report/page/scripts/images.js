// The search for images, by name, split, class, finding or overlap.

const IMAGES_AT_ONCE = 24;
const MOST_MENTIONS = 20;

function matching(data, { name, split, class: classNumber, code, pair }) {
  const typed = folded(name);
  const words = typed.replaceAll("\\", "/");
  const path = `/${words}`;
  const both = pair ? pair.split(" ").map(Number) : [];
  // A path that was pasted may have more folders than the image's name.
  const isExact = (image) => (path.endsWith(image.searched) && path.at(-image.searched.length - 1) === "/") || image.searched.endsWith(path);
  const found = data.images.filter(
    (image) =>
      (!words || image.searched.includes(words) || image.searched.includes(typed) || isExact(image)) &&
      (!split || image.splits.includes(Number(split))) &&
      (!classNumber || image.classes.includes(Number(classNumber))) &&
      (!code || image.findings.some((finding) => finding.code === code)) &&
      (!pair || (both.every((own) => image.copiesIn.includes(own)) && both.some((own) => image.splits.includes(own)))),
  );
  return words ? [...found.filter(isExact), ...found.filter((image) => !isExact(image))] : found;
}

// An image that was left out is known only by its findings.
function showMentions(data, name, found, view) {
  const card = document.getElementById("mentions");
  const stem = folded(name).replace(/\.(jpe?g|png|bmp|gif|tiff?|webp)$/, ".");
  const shown = new Set(found);
  const isOther = (finding) => finding.searched.includes(stem) && !finding.images.some((image) => shown.has(image));
  const findings = name ? data.findings.filter(isOther) : [];
  const items = findings.slice(0, MOST_MENTIONS).map((finding) => {
    const item = messageOf(finding, findings, view);
    item.prepend(element("span", { className: `badge ${finding.level}` }, finding.code), " ");
    item.append(" ", finding.cure ?? "");
    return item;
  });
  card.querySelector("ul").replaceChildren(...items);
  card.querySelector(".part").textContent = findings.length > items.length ? `The first ${items.length} of ${number(findings.length)}.` : "";
  card.hidden = findings.length === 0;
}

function saveNames(images) {
  const file = new Blob(images.map((image) => `${image.name}\n`), { type: "text/plain" });
  element("a", { href: URL.createObjectURL(file), download: "images.txt" }).click();
}

function setUpImages(data, view) {
  const section = document.getElementById("images");
  if (!section) return;
  const save = document.getElementById("save-names");
  const codes = new Set(data.findings.filter((finding) => finding.images.length > 0).map((finding) => finding.code));
  const select = section.querySelector("select[name=code]");
  select.append(...[...codes].map((code) => new Option(code, code)));
  select.parentElement.hidden = codes.size === 0;

  const setFilter = setUpFilters(section, (values) => {
    const found = matching(data, values);
    const focusOf = (image) => ({ classNumber: values.class, findings: image.findings.filter(({ code }) => code === values.code) });
    const open = (index) => view(found.map((image) => ({ image, focus: focusOf(image) })), index);
    const render = (image, index) => tileOf(data, image, focusOf(image), () => open(index));
    showInSteps(document.getElementById("results"), section.querySelector(".more"), found, IMAGES_AT_ONCE, IMAGES_AT_ONCE, render);
    showMentions(data, values.name, found, view);
    save.onclick = () => saveNames(found);
    save.hidden = found.length === 0;
    const all = `${counted(data.images.length, data.noun)}${document.getElementById("partly-listed") ? " in this page" : ""}`;
    return Object.values(values).some(Boolean) ? `${number(found.length)} of ${all}` : all;
  });
  for (const link of document.querySelectorAll("a[data-filter]")) {
    link.addEventListener("click", () => setFilter(link.dataset.filter, link.dataset.value));
  }
  document.getElementById("find").addEventListener("submit", (event) => {
    event.preventDefault();
    setFilter("name", event.target.querySelector("input").value);
    section.scrollIntoView();
    section.querySelector("input[name=name]").focus({ preventScroll: true });
  });
}
