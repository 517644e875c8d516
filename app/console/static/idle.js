// Keeps a session alive while someone uses the page. The service ends one that is not renewed.

import { call } from "./api.js";

const ACTIVITY = ["pointerdown", "pointermove", "keydown", "wheel"];

/** Calls `onIdle` once `seconds` pass with no renewal. Returns a function that stops watching. */
export function watchIdleness(seconds, onIdle) {
  const watching = new AbortController();
  let [asked, renewed] = [0, Date.now()];

  function renew() {
    const now = Date.now();
    if (now - asked < (seconds * 1000) / 15) return;
    asked = now;
    // After a failure, the next activity tries again.
    call("POST", "session/renew").then(
      () => (renewed = now),
      () => {},
    );
  }

  // By the clock, since a timer stands still while a computer sleeps.
  const timer = setInterval(() => Date.now() - renewed >= seconds * 1000 && onIdle(), 500);
  for (const name of ACTIVITY) addEventListener(name, renew, { signal: watching.signal });
  renew();
  return () => {
    watching.abort();
    clearInterval(timer);
  };
}
