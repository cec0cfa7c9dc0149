// What the viewer says beside a picture: the image's splits, labels and findings, and the command that draws it.

const heading = (text) => element("h3", {}, text);
const remark = (text) => element("p", { className: "part" }, text);
const percent = (share) => (share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(1)}%`);

function swatch(colour) {
  const made = element("i", { className: colour ? "swatch" : "swatch ignored" });
  if (colour) made.style.setProperty("--c", colour);
  return made;
}

// A row for each class, with how much the picture has of it. Choosing one shows it alone.
function legendOf(data, image, focus, choose) {
  const amounts = image.figure ? JSON.parse(image.figure.dataset.amounts) : {};
  const total = Object.values(amounts).reduce((sum, amount) => sum + amount, 0);
  const isMask = data.unit === "pixels";
  const hasWeights = isMask && image.classes.some((key) => data.classes[key].weight !== null);
  const cell = (text) => element("td", { className: "number" }, text);
  const keys = image.classes.map(String).sort((one, other) => (amounts[other] ?? 0) - (amounts[one] ?? 0));
  const rows = [...keys, ...("ignored" in amounts ? ["ignored"] : [])].map((key) => {
    const known = data.classes[key];
    let name = element("span", {}, swatch(known?.colour), element("bdi", {}, known?.name ?? key));
    if (known && total > 0) {
      name = button("link", () => choose(key), name);
      name.dataset.class = key;
      name.ariaPressed = String(focus.classNumber === key);
    }
    const amount = total > 0 && cell(isMask ? percent(amounts[key] / total) : number(amounts[key] ?? 0));
    return element("tr", {}, element("th", { scope: "row" }, name), amount, hasWeights && cell(known?.weight.toFixed(2)));
  });
  const titles = [total > 0 && (isMask ? "Pixels" : "Boxes"), hasWeights && "Weight"].filter(Boolean);
  const head = element("tr", {}, element("th", {}, "Class"), ...titles.map((title) => element("th", { className: "number" }, title)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

function labelsOf(data, image, focus, choose) {
  if (image.classes.length === 0) return [remark("It has none.")];
  if (data.unit !== "characters") {
    return [!image.figure && data.unit === "boxes" && remark(counted(image.objects, "box", "boxes")), legendOf(data, image, focus, choose)];
  }
  const characters = image.classes.map((key) => data.classes[key].name).join(" ");
  return [labelOf(data, image, focus) ?? remark(`${counted(image.objects, "character")}, of these: ${characters}`)];
}

function findingOf(image, finding, focus) {
  const isChosen = focus.findings.includes(finding);
  const isMarked = image.figure?.querySelector(`.marker[data-finding="${finding.number}"]`);
  const about = isMarked ? "The box is marked in the picture." : "The box is not marked, as its place in the picture is not certain.";
  return element(
    "li",
    { className: isChosen ? "chosen" : "" },
    element("span", { className: `badge ${finding.level}` }, finding.code),
    element("p", {}, finding.message),
    finding.cure && remark(finding.cure),
    isChosen && finding.namesBox && image.figure && remark(about),
  );
}

function commandOf(data, image) {
  if (image.word === null) return [];
  const flag = element("span", { className: "flag" }, "--filename");
  const command = element("code", { className: "command" }, `${data.preview} `, flag, ` ${image.word || image.name}`);
  const copy = button("", async () => {
    getSelection().selectAllChildren(command);
    const isCopied = await navigator.clipboard?.writeText(command.textContent).then(() => true, () => false);
    copy.textContent = isCopied ? "Copied" : "Selected";
  }, "Copy");
  return [heading("To draw it"), command, copy];
}

function detailsOf(data, image, focus, choose) {
  const copies = image.copiesIn.filter((split) => !image.splits.includes(split)).map((split) => data.splits[split]);
  const facts = [`In ${splitsOf(data, image)}`, image.size && `${image.size.join(" × ")} pixels`];
  return [
    element("p", {}, facts.filter(Boolean).join(" · ")),
    copies.length > 0 && element("p", {}, `An equal file is in ${copies.join(", ")}.`),
    image.figure?.querySelector(".remark")?.cloneNode(true),
    image.findings.length > 0 && heading("Findings"),
    image.findings.length > 0 && element("ul", {}, ...image.findings.slice(0, 200).map((finding) => findingOf(image, finding, focus))),
    data.isFindingsPartial && remark("Some findings are not in this page, or name no image. All are in findings.jsonl."),
    heading("Labels"),
    ...labelsOf(data, image, focus, choose),
    ...commandOf(data, image),
  ].filter(Boolean);
}
