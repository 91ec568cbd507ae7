// Runs before a page's own scripts. It gives the page a clock that moves only when told to, and seeded
// randomness. Both carry on across the documents of an Episode, so that ids made from them stay unique.
(() => {
  if (window !== top) return;
  const { JSON, Map, Promise } = window; // a page may use these names for things of its own
  const KEY = "evopolicygym";
  const EPOCH = Date.UTC(2026, 0, 5, 12);
  const FRAME = 16; // milliseconds
  const MAX_CALLBACKS = 1000; // in one advance; an interval of 1 ms must not take minutes
  const PATIENCE = 2000; // real milliseconds to wait for an answer
  const real = { Date, setTimeout: setTimeout.bind(window), frame: requestAnimationFrame.bind(window) };

  let state; // { episode, now, random, endless }
  const timers = new Map();
  let lastTimer = 0;
  const pending = new Map(); // promise -> what it waits for

  function restore(episode, seed) {
    state = JSON.parse(sessionStorage.getItem(KEY));
    if (state?.episode === episode) {
      sessionStorage.removeItem(KEY); // the page never sees it
    } else {
      sessionStorage.clear();
      state = { episode, now: EPOCH, random: seed, endless: [] };
    }
    const storage = sessionStorage;
    addEventListener("pagehide", () => storage.setItem(KEY, JSON.stringify(state)));
  }

  function fixRandomness() {
    const next = () => {
      // A Weyl sequence through MurmurHash3's finalizer.
      let bits = (state.random = (state.random + 0x9e3779b9) | 0);
      bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
      bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
      return (bits ^ (bits >>> 16)) >>> 0;
    };
    Math.random = () => next() / 2 ** 32;
    crypto.getRandomValues = (array) => {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      bytes.forEach((_, place) => (bytes[place] = next()));
      return array;
    };
    crypto.randomUUID &&= () =>
      "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => (next() % 16).toString(16));
  }

  function fixDates() {
    const start = state.now;
    const now = () => state.now++; // as in life, no two readings are equal, and a busy wait ends
    window.Date = new Proxy(real.Date, {
      construct: (_, given, kind) => Reflect.construct(real.Date, given.length ? given : [now()], kind),
      apply: () => new real.Date(now()).toString(),
    });
    real.now = real.Date.now;
    real.Date.now = now;
    real.Date.prototype.constructor = Date;
    performance.now = () => now() - start;
    const stamps = new WeakMap(); // Vue, for one, compares an event's time with `performance.now()`
    Object.defineProperty(Event.prototype, "timeStamp", {
      get() {
        if (!stamps.has(this)) stamps.set(this, performance.now());
        return stamps.get(this);
      },
    });
    if (window.Temporal) Temporal.Now.instant = () => Temporal.Instant.fromEpochMilliseconds(now());

    // The browser expires cookies by the real clock.
    const cookie = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
    const shifted = (_, name, date) =>
      name + new real.Date(real.Date.parse(date) - state.now + real.now()).toUTCString();
    Object.defineProperty(Document.prototype, "cookie", {
      ...cookie,
      set(text) {
        cookie.set.call(this, String(text).replace(/(;\s*expires=)([^;]+)/i, shifted));
      },
    });
  }

  function fixTimers() {
    const add = (run, delay, period) => {
      timers.set(++lastTimer, { run, due: state.now + delay, period });
      return lastTimer;
    };
    const runner = (callback, given) => () =>
      typeof callback === "function" ? callback.apply(window, given) : (0, eval)(callback);
    const delayOf = (delay) => Math.max(1, delay | 0);
    window.setTimeout = (callback, delay, ...given) => add(runner(callback, given), delayOf(delay));
    window.setInterval = (callback, delay, ...given) =>
      add(runner(callback, given), delayOf(delay), Math.max(4, delayOf(delay)));
    window.requestAnimationFrame = (callback) => add(() => callback(performance.now()), FRAME);
    window.requestIdleCallback = (callback) =>
      add(() => callback({ didTimeout: false, timeRemaining: () => FRAME }), FRAME);
    for (const name of ["clearTimeout", "clearInterval", "cancelAnimationFrame", "cancelIdleCallback"]) {
      window[name] = (id) => void timers.delete(Number(id));
    }
  }

  // The clock stands still while the page waits for its server or its database.
  function trackWaiting() {
    const track = (what) => {
      const { promise, resolve } = Promise.withResolvers();
      if (!state.endless.includes(what)) pending.set(promise, what);
      return () => (pending.delete(promise), resolve());
    };
    const wrap = (owner, name, after) => {
      const original = owner[name];
      owner[name] = function (...given) {
        return after(original.apply(this, given), this, given);
      };
    };
    const place = (target) =>
      String(target?.url ?? target)
        .split("?")[0]
        .replace(/\d+/g, "");
    const until = (target, events, what) => {
      const done = track(what);
      events.forEach((event) => target.addEventListener(event, done));
      return target;
    };
    wrap(window, "fetch", (answer, _, [target]) => answer.finally(track(place(target))));
    for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) {
      wrap(Response.prototype, name, (body, response) => body.finally(track(place(response))));
    }
    const opened = new WeakMap();
    wrap(XMLHttpRequest.prototype, "open", (_, request, given) => void opened.set(request, given[1]));
    wrap(XMLHttpRequest.prototype, "send", (_, request) => {
      if (request.readyState !== request.DONE) until(request, ["loadend"], place(opened.get(request)));
    });
    wrap(IDBFactory.prototype, "open", (request) => until(request, ["success", "error", "blocked"], "open"));
    wrap(IDBDatabase.prototype, "transaction", (work) => until(work, ["complete", "abort"], "transaction"));
  }

  // Resolves in a task of its own, after what the page has queued.
  const channel = new MessageChannel();
  const turns = [];
  channel.port1.onmessage = () => turns.shift()();
  const turn = () => new Promise((resolve) => (turns.push(resolve), channel.port2.postMessage(0)));
  const sleep = (delay) => new Promise((resolve) => real.setTimeout(resolve, delay));

  async function quiet(deadline) {
    await turn();
    while (pending.size && real.now() < deadline) {
      const late = await Promise.race([Promise.all(pending.keys()), sleep(PATIENCE).then(() => "late")]);
      if (late === "late") {
        state.endless.push(...pending.values()); // long polls: wait for them once only
        pending.clear();
      }
      await turn();
    }
  }

  function earliest(limit) {
    let first;
    for (const entry of timers) {
      if (entry[1].due <= limit && (!first || entry[1].due < first[1].due)) first = entry;
    }
    return first;
  }

  async function finishAnimations() {
    const running = document
      .getAnimations()
      .filter((it) => it.playState === "running" && Number.isFinite(it.effect?.getComputedTiming().endTime));
    running.forEach((animation) => animation.playbackRate && animation.finish());
    if (running.length) await Promise.race([new Promise(real.frame), sleep(100)]); // for `transitionend`
  }

  async function advance(milliseconds) {
    const end = state.now + milliseconds;
    const deadline = real.now() + 2 * PATIENCE;
    await turn();
    await quiet(deadline);
    for (let count = 0, next; count < MAX_CALLBACKS && (next = earliest(end)); count++) {
      const [id, timer] = next;
      state.now = Math.max(state.now, timer.due);
      if (timer.period) timer.due = state.now + timer.period;
      else timers.delete(id);
      try {
        timer.run();
      } catch (error) {
        reportError(error);
      }
      await quiet(deadline);
      if (real.now() > deadline - PATIENCE) break; // many short frames are no hang
    }
    state.now = Math.max(state.now, end);
    await finishAnimations();
    await turn();
  }

  function begin({ episode, seed, origin, frozen }) {
    if (window.origin !== origin) return;
    restore(episode, seed);
    if (!frozen) return;
    fixRandomness();
    fixDates();
    fixTimers();
    trackWaiting();
    Object.assign(window.__explore, { advance, waiting: () => timers.size > 0 });
  }

  Object.defineProperty(window, "__explore", { value: { begin } });
})();
