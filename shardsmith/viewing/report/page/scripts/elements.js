// Makes elements. Strings become text, and never markup.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function button(className, onclick, ...children) {
  return element("button", { type: "button", className, onclick }, ...children);
}

const number = (value) => value.toLocaleString("en");
const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const folded = (text) => text.normalize("NFC").toLowerCase();

// Shows the start of a long list, with a button that adds to it.
function showInSteps(list, more, items, first, step, render) {
  const add = (count) => {
    const start = list.children.length;
    list.append(...items.slice(start, start + count).map((item, offset) => render(item, start + offset)));
    const rest = items.length - list.children.length;
    more.hidden = rest === 0;
    more.textContent = rest > step ? `Show ${step} more, of ${number(rest)}` : `Show ${rest} more`;
    return list.children[start];
  };
  list.replaceChildren();
  add(first);
  more.onclick = () => add(step).querySelector("button")?.focus();
}
