// The findings' lists and filters. A finding opens the image that it is about.

const FIRST_FINDINGS = 4;
const MORE_FINDINGS = 100;

const stopOf = (finding) => ({ image: finding.images[0], focus: { findings: [finding], isGroup: finding.groupSize > 1 } });

function messageOf(finding, siblings, view) {
  if (finding.images.length === 0) return element("li", {}, finding.message);
  const open = () => {
    const linked = siblings.filter((other) => other.images.length > 0);
    view(linked.map(stopOf), linked.indexOf(finding));
  };
  return element("li", {}, button("link", open, finding.message));
}

function setUpFindings(data, view) {
  const section = document.getElementById("findings");
  if (!section?.querySelector(".filters")) return;
  const cards = [...section.querySelectorAll(".finding")].map((card) => {
    const findings = data.findings.filter((finding) => finding.code === card.dataset.code);
    const images = new Set(findings.flatMap((finding) => finding.images)).size;
    const link = card.querySelector(".actions a");
    link.hidden = images === 0;
    link.textContent = `See ${counted(images, data.noun)}`;
    return { card, findings };
  });

  const setFilter = setUpFilters(section, ({ level, code, text }) => {
    let count = 0;
    for (const { card, findings } of cards) {
      const isChosen = ["", card.dataset.level].includes(level) && ["", card.dataset.code].includes(code);
      const words = folded(text);
      const shown = isChosen ? findings.filter((finding) => finding.searched.includes(words)) : [];
      const first = code ? 5 * FIRST_FINDINGS : FIRST_FINDINGS;
      const render = (finding) => messageOf(finding, shown, view);
      showInSteps(card.querySelector(".messages"), card.querySelector(".more"), shown, first, MORE_FINDINGS, render);
      card.hidden = shown.length === 0;
      count += shown.length;
    }
    return level || code || text ? `${number(count)} of the ${counted(data.findings.length, "finding")} in this page` : "";
  });
  for (const link of document.querySelectorAll("a[data-code]")) {
    link.addEventListener("click", () => setFilter("code", link.dataset.code));
  }
}
