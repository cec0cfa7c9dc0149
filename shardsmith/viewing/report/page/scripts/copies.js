// Groups of copies, each with its pictures side by side.

const GROUPS_AT_ONCE = 6;

function setUpCopies(data, view) {
  const section = document.getElementById("copies");
  const all = data.findings.filter((finding) => finding.groupSize > 1);
  const groups = all.filter((finding) => finding.images.filter((image) => image.figure).length > 1);
  // Equal files need no second look, so they come last.
  groups.sort((one, other) => one.code.endsWith("same-bytes") - other.code.endsWith("same-bytes"));

  function render(finding, index) {
    const pictured = finding.images.filter((image) => image.figure).slice(0, 4);
    const title = element("h4", {}, element("code", {}, finding.code), element("span", { className: "count" }, counted(finding.groupSize, "image")));
    const tiles = pictured.map((image) => tileOf(data, image, {}, () => view(groups.map(stopOf), index)));
    return element("div", { className: "card" }, title, element("div", { className: "tiles" }, ...tiles));
  }

  section.hidden = all.length === 0;
  showInSteps(section.querySelector(".groups"), section.querySelector(".more"), groups, GROUPS_AT_ONCE, GROUPS_AT_ONCE, render);
  if (groups.length < all.length) {
    section.querySelector(".part").textContent = `The page has pictures of ${counted(groups.length, "group")}. The others are among the findings.`;
  }
}
