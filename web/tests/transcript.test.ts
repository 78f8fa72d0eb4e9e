import { expect, test, vi } from "vitest";
import { Transcript } from "../src/conversation/transcript";
import type { Connection } from "../src/protocol/connection";

const LENGTH = 5_000;

/** A transcript of LENGTH messages, each of which holds its own seq. */
function opened(at?: number) {
  const polls: number[] = [];
  const call = (
    op: string,
    { after, until = LENGTH, last }: Record<string, number> & { after: number; last: number },
  ) => {
    if (op === "start") return Promise.resolve(["s", LENGTH - last]);
    if (op === "poll") return new Promise(() => polls.push(after));
    const seqs = Array.from({ length: until - after }, (_, index) => after + index + 1);
    return Promise.resolve([
      seqs.map((seq) => JSON.stringify({ kind: "message", seq, text: "" })),
      false,
    ]);
  };
  const transcript = new Transcript(call as Connection["call"], "s", at);
  void transcript.follow();
  return { transcript, polls, keys: () => transcript.entries.value?.map(({ key }) => key) ?? [] };
}

test("a place far back loads only the part around it, and the rest on demand", async () => {
  const { transcript, polls, keys } = opened(1_000);
  await vi.waitUntil(() => keys().length);
  expect([keys()[0], keys().at(-1), transcript.hasLater.value, polls]).toEqual([
    701,
    1_700,
    true,
    [],
  ]);

  await transcript.loadEarlier();
  await vi.waitUntil(() => (transcript.loadLater(), polls.length), { interval: 1 });
  expect(keys()).toEqual(Array.from({ length: LENGTH }, (_, index) => index + 1));
  expect([transcript.hasEarlier.value, transcript.hasLater.value, polls]).toEqual([
    false,
    false,
    [LENGTH],
  ]);
});

test.each([undefined, LENGTH, LENGTH * 2])("with the place %s, it opens at its end", async (at) => {
  const { polls, keys } = opened(at);
  await vi.waitUntil(() => polls.length);
  expect([keys().length, polls]).toEqual([300, [LENGTH]]);
});
