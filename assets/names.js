// A page is drawn again when a run ends. That waits for a pause in the typing of a name, which is then
// carried over into the new field.
(() => {
  const PAUSE_MS = 2000;
  let [typing, typedAt] = [null, -Infinity];
  const isName = (element) => element.matches?.(":is(.title-input, .name-input) input");

  document.addEventListener("input", ({ target }) => {
    if (isName(target)) [typing, typedAt] = [target, performance.now()];
  });
  // Some browsers also report a field that is being removed, so this waits to see which it was.
  document.addEventListener("focusout", ({ target }) => {
    if (target !== typing) return;
    setTimeout(() => {
      if (target.isConnected && target === typing) typing = null;
    });
  });

  async function afterTyping(redraw) {
    while (typing && performance.now() - typedAt < PAUSE_MS) await new Promise((resolve) => setTimeout(resolve, 100));
    return redraw;
  }
  window.dash_clientside = { ...window.dash_clientside, names: { afterTyping } };

  new MutationObserver(() => {
    if (!typing || typing.isConnected) return;
    const old = typing;
    const field = document.getElementById(old.id);
    typing = null;
    if (!field) return;
    setTimeout(() => {
      field.focus();
      field.select();
      document.execCommand("insertText", false, old.value); // as if typed, so that React hears of it
      field.setSelectionRange(old.selectionStart, old.selectionEnd);
    });
  }).observe(document.body, { childList: true, subtree: true });
})();
