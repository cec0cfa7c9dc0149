// A section's filters. Each that is on has a button that clears it. `show` gets their values, and returns a summary.

function setUpFilters(section, show) {
  const form = section.querySelector(".filters");
  const applied = section.querySelector(".applied");
  const status = applied.querySelector("p");
  const fields = [...form.elements];

  function chip(field) {
    const name = field.labels[0].firstChild.textContent.trim();
    const text = `${name}: ${field.selectedOptions?.[0].textContent ?? field.value}`;
    const made = button("chip", () => clear([field]), text);
    made.ariaLabel = `Clear ${text}`;
    return made;
  }

  function clear(cleared) {
    for (const field of cleared) field.value = "";
    update();
    cleared[0].focus();
  }

  function update() {
    const on = fields.filter((field) => field.value.trim());
    for (const field of fields) field.classList.toggle("on", on.includes(field));
    const all = on.length > 1 ? [button("clear-all", () => clear(on), "Clear all")] : [];
    status.textContent = show(Object.fromEntries(fields.map((field) => [field.name, field.value.trim()])));
    while (status.nextSibling) status.nextSibling.remove();
    applied.append(...on.map(chip), ...all);
  }

  for (const field of fields) field.addEventListener(field.matches("select") ? "change" : "input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
  // Sets one filter, and clears the others.
  return (name, value) => {
    for (const field of fields) field.value = field.name === name ? value : "";
    update();
  };
}
