// A page is drawn again when a run ends. A name that was being typed is carried over into the new field.
(() => {
  let typing = null;
  const isName = (element) => element.matches?.(":is(.title-input, .name-input) input");

  document.addEventListener("input", ({ target }) => {
    if (isName(target)) typing = target;
  });
  // Some browsers also report a field that is being removed, so this waits to see which it was.
  document.addEventListener("focusout", ({ target }) => {
    if (target !== typing) return;
    setTimeout(() => {
      if (target.isConnected && target === typing) typing = null;
    });
  });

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
