import { render } from "preact";
import { App } from "./shell/App";
import { CannotStart } from "./shell/CannotStart";
import { connectToHosts } from "./state/hosts";
import { keepSubscribed } from "./state/push";
import { registerServiceWorker } from "./state/service-worker";
import "./styles/index.css";

const root = document.getElementById("root") ?? document.body;

if (top !== self) {
  // A static host may not send the header that forbids framing.
  render(<CannotStart cause="framed" />, root);
} else if (!isSecureContext) {
  render(<CannotStart cause="insecure" />, root);
} else {
  connectToHosts().then(start, () => render(<CannotStart cause="storage" />, root));
}

function start() {
  render(<App />, root);
  keepSubscribed();
  if ("serviceWorker" in navigator) void registerServiceWorker();
}
