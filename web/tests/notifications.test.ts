import { expect, test } from "vitest";
import { notificationFor } from "../src/service-worker/notifications";

const ids = { host: "h", session: "s", approval: null, count: 1 };

test.each([
  [{ ...ids, kind: "approval", approval: "s-1" }, "An agent needs you", "#/requests/h/s-1"],
  [{ ...ids, kind: "approval" }, "An agent needs you", "#/sessions/h/s"],
  [{ ...ids, kind: "finished" }, "An agent has finished", "#/sessions/h/s"],
  [{ ...ids, kind: "failed" }, "A session has stopped", "#/sessions/h/s"],
  [{ ...ids, kind: "test", session: null }, "Notifications work", "#/"],
  [{ ...ids, kind: "from_the_future" }, "Nucleic has news", "#/sessions/h/s"],
  [{}, "Nucleic has news", "#/"],
])("%j is worded as %j and opens %s", (push, title, route) => {
  expect(notificationFor(push)).toMatchObject({ title, route });
});

test("a burst says how many it stands for, and opens the inbox", () => {
  expect(notificationFor({ ...ids, kind: "approval", session: null, count: 3 })).toMatchObject({
    body: "There are 3 updates.",
    route: "#/",
  });
});

test("news replaces only the earlier news of the same session on the same host", () => {
  const { tag } = notificationFor({ ...ids, kind: "approval", approval: "s-1" });
  expect(notificationFor({ ...ids, kind: "finished" }).tag).toBe(tag);
  expect(notificationFor({ ...ids, session: "other" }).tag).not.toBe(tag);
  expect(notificationFor({ ...ids, host: "other" }).tag).not.toBe(tag);
});

test("an id cannot lead to another screen", () => {
  expect(notificationFor({ ...ids, session: "s/merge?x" }).route).toBe(
    "#/sessions/h/s%2Fmerge%3Fx",
  );
});

test("the end of a workflow opens its report, and replaces no other workflow's news", () => {
  const ended = notificationFor({ ...ids, kind: "failed", session: null, workflow: "w" });
  expect(ended).toMatchObject({ title: "A workflow has stopped", route: "#/workflows/h/w/report" });
  expect(notificationFor({ host: "h", kind: "failed", workflow: "x" }).tag).not.toBe(ended.tag);
});
