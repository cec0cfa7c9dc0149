// The large view. It steps through stops, each an image with a focus, and the browser's Back closes it.

function stageOf(data, image, focus) {
  const members = focus.isGroup ? focus.findings[0].images.slice(0, 4) : [image];
  return members.map((member) =>
    element(
      "figure",
      {},
      member.figure ? pictureOf(member, focus) : remark(`This page has no picture of it.${member.word === null ? "" : " Its command draws one."}`),
      members.length > 1 && element("figcaption", {}, element("bdi", {}, member.name), ` · ${splitsOf(data, member)}`),
    ),
  );
}

function setUpViewer(data) {
  const dialog = document.getElementById("viewer");
  const part = (name) => dialog.querySelector(`.${name}`);
  let stops = [];
  let index = 0;

  function show(classNumber = stops[index].focus.classNumber) {
    const { image, focus: given } = stops[index];
    const focus = { ...given, classNumber, findings: given.findings.length > 0 ? given.findings : image.findings };
    const choose = (key) => {
      show(key === classNumber ? "" : key);
      part("details").querySelector(`[data-class="${key}"]`).focus();
    };
    dialog.querySelector("h2").replaceChildren(element("bdi", {}, image.name));
    part("place").textContent = `${number(index + 1)} of ${number(stops.length)}`;
    part("stage").replaceChildren(...stageOf(data, image, focus));
    part("stage").classList.toggle("crowded", image.objects > 25 && !classNumber);
    part("details").replaceChildren(...detailsOf(data, image, focus, choose));
    part("previous").hidden = part("next").hidden = stops.length < 2;
  }

  function step(by) {
    index = (index + by + stops.length) % stops.length;
    show();
    if (!dialog.contains(document.activeElement)) part("close").focus();
  }

  part("previous").onclick = () => step(-1);
  part("next").onclick = () => step(1);
  part("close").onclick = () => dialog.close();
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  dialog.addEventListener("keydown", (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.altKey && !event.metaKey) step(by);
  });
  dialog.addEventListener("close", () => history.state?.isViewing && !dialog.open && history.back());
  addEventListener("popstate", () => {
    if (!history.state?.isViewing) dialog.close();
    else if (stops.length > 0 && !dialog.open) dialog.showModal();
  });
  // A page that was loaded again has no view open.
  if (history.state?.isViewing) history.replaceState(null, "");

  return (newStops, start) => {
    [stops, index] = [newStops, start];
    show();
    dialog.showModal();
    history.pushState({ isViewing: true }, "");
  };
}
