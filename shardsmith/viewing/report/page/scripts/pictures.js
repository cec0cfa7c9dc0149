// An image as a picture or as a tile. A focus may have a `classNumber` or `findings`, which then stand out.

function pictureOf(image, focus) {
  const picture = image.figure.querySelector(".picture").cloneNode(true);
  const chosen = focus.classNumber ?? "";
  if (chosen !== "" && image.classes.includes(Number(chosen))) {
    for (const mark of picture.querySelectorAll(".box, b")) mark.classList.toggle("aside-from-focus", mark.dataset.class !== chosen);
    const layer = picture.querySelector(".layer");
    const entry = layer && JSON.parse(layer.dataset.entries)[chosen];
    if (entry) {
      layer.src = withOnlyEntry(layer.src, entry);
      picture.classList.add("one-class");
    }
  }
  const numbers = (focus.findings ?? []).map((finding) => String(finding.number));
  for (const marker of picture.querySelectorAll(".marker")) marker.classList.toggle("shown", numbers.includes(marker.dataset.finding));
  picture.classList.toggle("marked", picture.querySelector(".marker.shown") !== null);
  return picture;
}

// The text of a line or the classes of an image, with the chosen character marked.
function labelOf(data, image, focus) {
  const label = image.figure?.querySelector(".label")?.cloneNode(true);
  const character = data.unit === "characters" && data.classes[focus.classNumber]?.text;
  if (label && character) {
    const parts = label.textContent.split(character);
    label.replaceChildren(...parts.flatMap((part) => [element("mark", {}, character), part]).slice(1));
  }
  return label;
}

const splitsOf = (data, image) => image.splits.map((split) => data.splits[split]).join(", ");

function tileOf(data, image, focus, open) {
  const picture = image.figure && pictureOf(image, focus);
  if (picture) picture.ariaHidden = "true";
  return element(
    "div",
    { className: picture ? "tile" : "tile bare" },
    button(
      "",
      open,
      picture && element("span", { className: "cell" }, picture),
      labelOf(data, image, focus),
      element("span", { className: "name" }, element("bdi", {}, image.name)),
      element(
        "span",
        { className: "remark" },
        splitsOf(data, image),
        image.findings.length > 0 && element("span", { className: "badge look" }, counted(image.findings.length, "finding")),
      ),
      image.figure?.querySelector(".remark")?.cloneNode(true),
    ),
  );
}

function setUpOverlaySwitches() {
  const switches = document.querySelectorAll(".overlay-switch");
  for (const changed of switches) {
    changed.checked = true;
    changed.addEventListener("change", () => {
      for (const other of switches) other.checked = changed.checked;
      document.body.classList.toggle("without-overlays", !changed.checked);
    });
  }
}
