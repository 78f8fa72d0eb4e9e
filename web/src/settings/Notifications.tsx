import { Bell, BellOff } from "lucide-preact";
import { hosts } from "../state/hosts";
import { pushState, turnPushOff, turnPushOn } from "../state/push";
import { announce } from "../state/toasts";
import { Button } from "../ui/controls";
import { useAction } from "../ui/hooks";
import { Badge } from "../ui/parts";

const EXPLANATIONS = {
  unknown: "Notifications can be changed once a host is live.",
  unsupported:
    "This browser cannot get notifications here. On an iPhone or iPad, choose Share and then Add to Home Screen, open that app, and pair it.",
  blocked:
    "Notifications are blocked for this site. Allow them in the browser's or the system's settings, and load the page again.",
  off: "Get a notification when an agent needs you, finishes or fails, even while this page is closed. It holds no names and no content.",
  on: "You get a notification when an agent needs you, finishes or fails.",
};

export function Notifications() {
  const { isRunning, run } = useAction();
  const state = pushState.value;
  const subscribed = hosts.value.filter(
    (host) => host.isLive.value && host.device.value?.push_endpoint,
  );
  const test = async () => {
    await Promise.all(subscribed.map((host) => host.call("test_push", {})));
    announce("The push service has accepted a test notification.");
  };
  return (
    <section class="card stack">
      <div class="row">
        <h2 class="grow">Notifications</h2>
        {state === "on" && (
          <Badge tone={subscribed.length ? "good" : "attention"}>
            {subscribed.length ? "On" : "No live host sends them"}
          </Badge>
        )}
      </div>
      <p>{EXPLANATIONS[state]}</p>
      <div class="actions">
        {state === "off" && (
          <Button kind="primary" icon={Bell} isBusy={isRunning} onClick={() => run(turnPushOn)}>
            Turn on notifications
          </Button>
        )}
        {state === "on" && (
          <>
            <Button icon={BellOff} disabled={isRunning} onClick={() => run(turnPushOff)}>
              Turn off
            </Button>
            <Button disabled={isRunning || !subscribed.length} onClick={() => run(test)}>
              Send a test
            </Button>
          </>
        )}
      </div>
    </section>
  );
}
