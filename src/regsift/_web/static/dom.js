// Making elements. Children are always added as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (text, onclick, more) =>
  element("button", { type: "button", onclick, ...more }, text);

/** One figure in a list of them. */
export const fact = (label, text) =>
  element("div", {}, element("dt", {}, label), element("dd", {}, text));

/** Put text into the element of this id, which is hidden while it has none. */
export const say = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });

export function onFileChosen(chooser, act) {
  chooser.onchange = () => {
    if (chooser.files[0]) act(chooser.files[0]);
    // Without this, choosing the same file again, perhaps corrected, would do nothing.
    chooser.value = "";
  };
}

/** Give a select these [value, text] choices, with `value` chosen if it is among them. */
export function offer(select, choices, value) {
  const key = JSON.stringify(choices);
  // New options would close a menu that is open.
  if (select.choices !== key) select.replaceChildren(...choices.map(([v, t]) => new Option(t, v)));
  select.choices = key;
  select.selectedIndex = Math.max(choices.findIndex(([choice]) => choice === value), 0);
  return select;
}

export function onSubmit(form, act) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    act();
  });
}

export const thousands = (number) => number.toLocaleString("en");

export const listing = (items) => new Intl.ListFormat("en-GB").format(items);
