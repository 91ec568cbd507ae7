// Runs before a page's own scripts. It lists what a user could do on the page, and what the page shows.
(() => {
  if (window !== top) return;
  // A page may use these names for things of its own.
  const { CSS, Element, Event, JSON, Node, Set, URL, getComputedStyle, history, navigation } = window;
  const MAX_CONTROLS = 400;
  const MAX_TEXTS = 400;
  const CLICKED_ROLES = new Set(
    "button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem combobox".split(
      " ",
    ),
  );
  const INPUT_ROLES = {
    ...{ button: "button", submit: "button", reset: "button", image: "button" },
    ...{ checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton", search: "searchbox" },
  };
  const TAG_ROLES = { button: "button", summary: "button", textarea: "textbox", select: "combobox" };
  const CLICKS = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const KEYS = ["keydown", "keyup", "keypress"];
  const REACT_NAMES = { dblclick: "doubleclick" };

  const listeners = new WeakMap();
  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type) {
    const target = this ?? window;
    listeners.set(target, (listeners.get(target) ?? new Set()).add(type));
    return listen.apply(target, arguments);
  };

  function hears(target, types) {
    const keys = target instanceof Node ? Object.keys(target) : [];
    // React listens to everything at its root, and keeps the real handlers in each element's props.
    if (keys.some((key) => key.startsWith("_reactListening"))) return false;
    const props = target[keys.find((key) => key.startsWith("__reactProps"))] ?? {};
    const handlers = Object.keys(props).map((name) => name.toLowerCase());
    return types.some(
      (type) =>
        listeners.get(target)?.has(type) ||
        target[`on${type}`] ||
        handlers.includes(`on${REACT_NAMES[type] ?? type}`),
    );
  }

  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 300).toWellFormed();
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;
  const ownText = (element) =>
    tidy([...element.childNodes].map((node) => (node.nodeType === Node.TEXT_NODE ? node.data : "")).join(""));
  const idOf = (element) => element.getAttribute("id") ?? "";

  function* elementsOf(root) {
    for (const element of root.querySelectorAll("*")) {
      yield element;
      if (element.shadowRoot) yield* elementsOf(element.shadowRoot);
    }
  }

  function roleOf(element) {
    const given = element.getAttribute("role")?.split(" ")[0];
    if (element.localName === "input") return given ?? INPUT_ROLES[element.type] ?? "textbox";
    if (element.localName === "a" && element.hasAttribute("href")) return given ?? "link";
    if (element.isContentEditable && !element.parentElement?.isContentEditable) return "textbox";
    return given ?? TAG_ROLES[element.localName] ?? "";
  }

  function nameOf(element) {
    const root = element.getRootNode();
    const labelledBy = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const isField = element.matches("input, select, textarea") || element.isContentEditable;
    const candidates = [
      labelledBy.map((id) => root.getElementById(id)?.textContent).join(" "),
      element.getAttribute("aria-label"),
      [...(element.labels ?? [])].map((label) => ownText(label) || label.innerText).join(" "),
      isField ? INPUT_ROLES[element.type] === "button" && element.value : element.innerText,
      element.getAttribute("alt") ?? element.querySelector("img[alt]")?.alt,
      element.getAttribute("title"),
      element.getAttribute("placeholder"),
    ];
    return candidates.map((text) => tidy(text || "")).find(Boolean) ?? "";
  }

  // What tells an element from others when it has no name. An id with digits is mostly a generated one.
  function hintOf(element) {
    if (/^\D+$/.test(idOf(element))) return `#${tidy(idOf(element))}`;
    const steady = [...element.classList].find((name) => !/^(ng-|is-|active$|selected$)|\d/.test(name));
    return steady ? `.${tidy(steady)}` : "";
  }

  function pointOn(element) {
    const box = [...element.getClientRects()].find((part) => part.width > 1 && part.height > 1);
    if (!box || box.right + scrollX <= 0 || box.bottom + scrollY <= 0) return null;
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (x < 0 || y < 0 || x >= innerWidth || y >= innerHeight) return "outside";
    let hit = element.getRootNode().elementFromPoint(x, y);
    if (hit?.closest("label")?.control === element) return [x, y];
    for (; hit; hit = parentOf(hit)) if (hit === element) return [x, y];
    return isClipped(element, x, y) ? "outside" : null;
  }

  function isClipped(element, x, y) {
    for (let box = parentOf(element); box && box !== document.body; box = parentOf(box)) {
      const { left, top, right, bottom } = box.getBoundingClientRect();
      const scrolls = /auto|scroll/.test(getComputedStyle(box).overflow);
      if (scrolls && (x < left || x > right || y < top || y > bottom)) return true;
    }
    return false;
  }

  // Selectors of the elements that show something else when the pointer is over them.
  let hoverRules = { sheets: -1 };
  function hoverSelector() {
    if (hoverRules.sheets === document.styleSheets.length) return hoverRules.selector;
    const found = new Set();
    const read = (rules) => {
      for (const rule of rules) {
        if (rule.style?.display || rule.style?.visibility) {
          for (const part of rule.selectorText?.split(",") ?? []) {
            const owner = part.match(/^(.*\S):hover[\s>+~]+\S/)?.[1];
            if (owner && CSS.supports(`selector(${owner.trim()})`)) found.add(owner);
          }
        }
        read(rule.cssRules ?? []);
      }
    };
    for (const sheet of document.styleSheets) {
      if (!sheet.href || sheet.href.startsWith(`${location.origin}/`)) read(sheet.cssRules);
    }
    hoverRules = { sheets: document.styleSheets.length, selector: [...found].join(",") };
    return hoverRules.selector;
  }

  function leavesOrigin(element) {
    const href = element.closest("a[href]")?.getAttribute("href");
    const target = href === undefined ? location : URL.parse(href, document.baseURI);
    return target?.protocol !== "javascript:" && target?.origin !== location.origin;
  }

  // A link that is not offered can still get the focus, and then Enter.
  const stay = (event) =>
    event.target instanceof Element && leavesOrigin(event.target) && event.preventDefault();
  listen.call(window, "click", stay, true);

  function fieldOf(element, role) {
    if (element.localName === "select") {
      const options = [...element.options].filter((option) => !option.matches(":disabled"));
      return options.length
        ? { type: "select", values: options.slice(0, 50).map((it) => tidy(it.label)) }
        : null;
    }
    const typed = element.matches("input, textarea")
      ? !["button", "checkbox", "radio"].includes(INPUT_ROLES[element.type])
      : element.isContentEditable && role === "textbox";
    if (!typed || element.readOnly || element.type === "file") return null;
    const ends =
      element.type === "range" ? [element.min || "0", element.max || "100"] : [element.min, element.max];
    const values = ends.filter(Boolean).map((value) => Object.assign(element.cloneNode(), { value }).value);
    return { type: element.localName === "input" ? element.type : "textarea", values };
  }

  function isClicked(element, role) {
    if (CLICKED_ROLES.has(role)) return true;
    if (element.matches("html, body, input, textarea, select")) return false;
    if (element.localName === "label" && element.control) {
      return !element.control.checkVisibility() || !pointOn(element.control); // a styled checkbox
    }
    const around = parentOf(element) ?? element;
    if (around.closest("a[href], button, summary, label, [role=button]")) return false;
    const points = (it) => getComputedStyle(it).cursor === "pointer";
    if (points(element) && !points(around)) return true;
    if (hears(element, CLICKS)) return !element.querySelector("a[href], button, input, select, li, tr");
    return element.matches("li, td") && !element.firstElementChild && isDelegated(element, CLICKS);
  }

  function isDelegated(element, types) {
    for (let above = parentOf(element); above; above = parentOf(above)) if (hears(above, types)) return true;
    return hears(document, types) || hears(window, types);
  }

  function isDoubleClicked(element, role) {
    if (element.matches("html, body")) return false;
    if (hears(element, ["dblclick"])) return !element.querySelector("li, tr");
    const inRow = element.closest("li, tr, [role=row], [role=listitem]") && !element.closest("a, button");
    return !role && inRow && ownText(element) && isDelegated(element, ["dblclick"]);
  }

  function verbsOf(element, role, field) {
    const verbs = [];
    if (field) verbs.push("fill");
    else if (element.type !== "file" && isClicked(element, role)) verbs.push("click");
    if (!field && isDoubleClicked(element, role)) verbs.push("double-click");
    const reveals = hoverSelector() && element.matches(hoverSelector());
    if (reveals || (hears(element, ["mouseenter", "mouseover"]) && !element.matches("html, body")))
      verbs.push("hover");
    return verbs;
  }

  function stateOf(element, field) {
    if (field?.type === "select") return tidy(element.selectedOptions[0]?.label);
    if (field)
      return (element.value ?? element.innerText)
        ? element.validity?.valid === false
          ? "bad"
          : "filled"
        : "";
    const flags = ["checked", "pressed", "expanded", "selected"].map((flag) =>
      element.getAttribute(`aria-${flag}`),
    );
    return element.checked || flags.includes("true") ? "on" : "";
  }

  // Where typed text has become an element or an attribute.
  function placeOf(element) {
    const place = element.localName === "x-typed" ? parentOf(element) : element;
    let anchor = parentOf(place);
    while (anchor && !/^\D+$/.test(idOf(anchor))) anchor = parentOf(anchor);
    const own =
      /^\D+$/.test(idOf(place)) || !anchor
        ? place.localName + hintOf(place)
        : `#${idOf(anchor)} ${place.localName}`;
    const how = place === element ? "an attribute of" : "markup in";
    return { place: `${how} ${tidy(own)}`, html: tidy(place.outerHTML) };
  }

  let listed = [];
  function look() {
    if (!(document.documentElement instanceof HTMLHtmlElement)) return null; // a picture or a feed
    const view = { url: location.href, controls: [], texts: [], markup: [] };
    const modal = document.querySelector("dialog:modal");
    listed = [];
    for (const element of elementsOf(document)) {
      if (element.matches("x-typed, [x-typed]")) view.markup.push(placeOf(element));
      if (!element.checkVisibility({ visibilityProperty: true })) continue;
      const text = ownText(element);
      if (text && view.texts.length < MAX_TEXTS) {
        view.texts.push([hintOf(element) || hintOf(parentOf(element) ?? element) || element.localName, text]);
      }
      if (listed.length >= MAX_CONTROLS || element.matches(":disabled, [aria-disabled=true]")) continue;
      const role = roleOf(element);
      const field = fieldOf(element, role);
      const verbs = verbsOf(element, role, field);
      if (!verbs.length || leavesOrigin(element) || element.closest("[inert]")) continue;
      const point = pointOn(element);
      if (!point || (point === "outside" && modal && !modal.contains(element))) continue;
      listed.push(element);
      const place = point === "outside" ? null : point;
      const [name, hint, state] = [nameOf(element), hintOf(element), stateOf(element, field)];
      view.controls.push({ role: role || element.localName, name, hint, verbs, field, state, point: place });
    }
    const focused = document.activeElement ?? document.documentElement;
    const typing = focused.matches("input:read-write, textarea") || focused.isContentEditable;
    const shortcuts =
      hears(document, KEYS) || hears(window, KEYS) || (document.body && hears(document.body, KEYS));
    const heard = shortcuts || hears(focused, KEYS) || isDelegated(focused, KEYS);
    view.keys = [
      ...(heard || modal ? ["Escape"] : []),
      ...(typing ? ["Enter", "Tab"] : []),
      ...(heard && !typing ? ["Enter", "ArrowDown", "ArrowUp", "ArrowLeft", "ArrowRight"] : []),
    ];
    view.can_go_back = navigation.canGoBack;
    view.stored = JSON.stringify([localStorage, sessionStorage, document.cookie]).length;
    view.waiting = window.__explore.waiting();
    return JSON.stringify(view);
  }

  // Where the pointer must go, or null if the control cannot be reached after all.
  function aim(index) {
    const element = listed[index];
    if (pointOn(element) === "outside") element.scrollIntoView({ block: "center", behavior: "instant" });
    const point = pointOn(element);
    return Array.isArray(point) ? point : null;
  }

  function selectText(index) {
    const element = listed[index];
    element.focus();
    if (element.select) element.select();
    else getSelection().selectAllChildren(element);
  }

  // For what is picked and not typed: an option, a date, a place on a slider.
  function pick(index, value) {
    const element = listed[index];
    if (element.localName === "select") {
      element.selectedIndex = [...element.options].findIndex((option) => tidy(option.label) === value);
    } else {
      element.focus();
      Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(element, value);
    }
    for (const type of ["input", "change"])
      element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  }

  const leave = (back) => (back ? history.back() : location.reload());

  Object.assign(window.__explore, { look, aim, leave, selectText, pick, element: (index) => listed[index] });
})();
