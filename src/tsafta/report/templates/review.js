const token = new URLSearchParams(location.search).get("token");
const main = document.querySelector("main");
const errorMessage = document.getElementById("error");
const blindButton = document.getElementById("blind");

// Post a `ViewRequest` (see server.py) and show the view in the response. Requests are not queued:
// a second key press would otherwise answer an item that has not been displayed yet.
async function requestView(fields) {
  if (main.ariaBusy === "true") return;
  main.ariaBusy = "true";
  const focused = main.contains(document.activeElement) ? { ...document.activeElement.dataset } : {};
  const { key, decision, version } = document.getElementById("item").dataset;
  try {
    const response = await fetch("/", {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Review-Token": token },
      body: JSON.stringify({ key, decision, version, ...fields }),
    });
    const body = await response.text();
    if (response.ok) {
      main.innerHTML = body; // the server has escaped all of the users' text
      restoreFocus(focused);
    } else errorMessage.textContent = body;
    errorMessage.hidden = response.ok;
  } catch {
    errorMessage.textContent = "The review has stopped, so this was not saved. Start tsafta review again and open its new link.";
    errorMessage.hidden = false;
  }
  main.ariaBusy = "false";
  scrollTo(0, 0);
}

// Focus the new button that has the `dataset` of the replaced one, or else the question.
function restoreFocus(dataset) {
  const isSame = (button) => JSON.stringify({ ...button.dataset }) === JSON.stringify(dataset);
  const button = [...main.querySelectorAll("button:enabled")].find(isSame);
  (button ?? main.querySelector("h1")).focus({ preventScroll: true });
}

main.addEventListener("click", (event) => {
  const { answer, siteAnswer, undo, offset, decision } = event.target.closest("button")?.dataset ?? {};
  // The second click of a double click would act on an item that the reviewer has not read.
  if (event.detail > 1 && offset === undefined) return;
  if (answer !== undefined) requestView({ answer });
  else if (siteAnswer !== undefined) requestView({ site_answer: siteAnswer });
  else if (undo !== undefined) requestView({ undo: true });
  else if (offset !== undefined) requestView({ offset: Number(offset) });
  else if (decision !== undefined) requestView({ decision });
});

function setBlindMode(isBlind) {
  blindButton.ariaPressed = document.body.classList.toggle("blind", isBlind);
  localStorage.setItem("blind", isBlind);
}

blindButton.addEventListener("click", () => setBlindMode(blindButton.ariaPressed !== "true"));
setBlindMode(localStorage.getItem("blind") === "true");

// The reviewer may return from a terminal in which the run was replaced.
addEventListener("focus", async () => {
  const response = await fetch(`/version${location.search}`).catch(() => null);
  const { version } = document.getElementById("item").dataset;
  if (response?.ok && (await response.text()) !== version) requestView({});
});

// `event.code` is the physical key, so the digits, H and U also work on Arabic, Thai and French layouts.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // it would click again
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && event.target.closest("button")) return;
  const record = main.querySelector(".record");
  const scrollDirection = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (record && scrollDirection) {
    event.preventDefault();
    record.scrollBy(0, (scrollDirection * record.clientHeight) / 2);
  }
  const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
  const shortcut = digit && !event.key.startsWith("Arrow") ? digit : event.code === "KeyU" ? "u" : event.key;
  const buttons = [...main.querySelectorAll("[data-shortcut]")];
  const isBlindShortcut = event.code === "KeyH" || event.key === "h";
  const button = isBlindShortcut ? blindButton : buttons.find(({ dataset }) => dataset.shortcut === shortcut);
  if (button) {
    event.preventDefault();
    button.click();
  }
});
