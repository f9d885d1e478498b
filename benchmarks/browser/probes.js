// Runs in the measured page. Each probe looks once a frame, and counts a frame as shown when the next one begins.
const frame = () => new Promise(requestAnimationFrame);
const newest = () => document.querySelector(".message.last");

async function shown() {
  while (!newest()) await frame();
  await frame();
  return performance.now();
}

window.probes = {
  /** Milliseconds from the start of navigation until the newest message is on screen. */
  opened: shown(),

  /** Milliseconds from a click on a chat in the sidebar of a new chat until its newest message is on screen. */
  async switchTo(path) {
    document.querySelector('.sidebar a[href="/"]').click();
    while (newest()) await frame();
    const clicked = performance.now();
    document.querySelector(`.sidebar a[href="${path}"]`).click();
    return (await shown()) - clicked;
  },

  scriptBytes: () =>
    performance.getEntriesByType("resource").filter(({ name }) => /\.js$|jsi18n/.test(name))
      .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0),

  async scroll(frames, pixels) {
    const gaps = [];
    let [last, elements] = [await frame(), 0];
    while (gaps.length < frames) {
      document.querySelector(".scroller").scrollTop -= pixels;
      const now = await frame();
      gaps.push(now - last);
      last = now;
      elements = Math.max(elements, document.getElementsByTagName("*").length);
    }
    return { gaps, elements, oldest: Number(document.querySelector(".message").dataset.seq) };
  },

  /** The text holds the times at which its tokens were due. For each, how much later it was on screen. */
  async stream() {
    const [lags, gaps] = [[], []];
    while (newest()?.ariaBusy !== "true") await frame();
    let [last, read, busy] = [await frame(), 0, true];
    while (busy) {
      busy = newest().ariaBusy === "true";
      const text = newest().textContent;
      // Closing a mark or a formula can change the length of what came before, so stamps are told apart by value.
      const stamps = [...text.slice(-20_000).matchAll(/t(\d{13})/g)].map((match) => Number(match[1])).filter((due) => due > read);
      read = stamps.at(-1) ?? read;
      const now = await frame();
      lags.push(...stamps.map((due) => Date.now() - due));
      gaps.push(now - last);
      last = now;
    }
    return { lags, gaps };
  },
};
