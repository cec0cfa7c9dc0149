// Unpacks the images and the findings, and joins them with each other and with the pictures.

const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

function unpack(base64) {
  const stream = new Blob([bytesOf(base64)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function loadData() {
  const { dataset: packed } = document.getElementById("data");
  const [{ splits, classes, columns }, { findings, isFindingsPartial }] = await Promise.all([packed.images, packed.findings].map(unpack));
  const keys = Object.keys(columns);
  const images = columns.name.map((name, index) => {
    const image = { searched: folded(name), findings: [], figure: null, rank: Infinity };
    for (const key of keys) image[key] = columns[key][index];
    return image;
  });
  document.querySelectorAll("#pictures figure").forEach((figure, rank) => {
    Object.assign(images[figure.dataset.image], { figure, rank });
  });
  const cards = new Map([...document.querySelectorAll(".finding")].map((card) => [card.dataset.code, card]));
  for (const finding of findings) {
    const card = cards.get(finding.code);
    finding.level = card.dataset.level;
    finding.cure = card.querySelector(".cure")?.textContent;
    finding.searched = folded(finding.message);
    finding.images = finding.images.map((index) => images[index]);
    for (const image of finding.images) image.findings.push(finding);
  }
  // Those with a picture come first.
  images.sort((one, other) => (one.rank === other.rank ? (one.name < other.name ? -1 : 1) : one.rank - other.rank));
  return { splits, classes, images, findings, isFindingsPartial, preview: packed.preview, unit: packed.unit, noun: packed.noun };
}
