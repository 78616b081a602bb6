// Keeps the view in the URL's fragment, so that a cell can be linked to and Back works.

// Browsers refuse more than about three changes of the history a second, which a held key exceeds.
const PAUSE = 350;

class Address {
  /** `onVisit` is given the fragment's fields: now, and whenever the browser changes them. */
  follow(onVisit) {
    const visit = () => {
      clearTimeout(this.timer);
      this.run = this.pending = null;
      onVisit(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
    };
    addEventListener("hashchange", visit);
    visit();
  }

  /** Steps of the same `run`, such as the letters of a filter, are one step back. */
  write(fields, run) {
    const given = Object.entries(fields).filter(([, value]) => value);
    const url = new URL(location);
    url.hash = `${new URLSearchParams(given)}`.replaceAll("%2F", "/");
    clearTimeout(this.timer);
    if (run && run === this.run) {
      this.pending = url;
      this.timer = setTimeout(() => this.settle(), PAUSE);
      return;
    }
    this.settle();
    if (url.hash === location.hash) return;
    history.pushState(null, "", url);
    this.run = run;
  }

  settle() {
    if (this.pending) history.replaceState(null, "", this.pending);
    this.pending = null;
  }
}
