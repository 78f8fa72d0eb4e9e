import { ScanLine } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import type { Failure } from "../protocol/failure";
import { parsePairingCode, type PairingCode } from "../protocol/pairing-code";
import { href, offeredCode } from "../routes";
import { hosts, ownAddress, pair } from "../state/hosts";
import { Button, Field, Form, TextArea } from "../ui/controls";
import { Confirm } from "../ui/Dialog";
import { useAction } from "../ui/hooks";
import { Screen } from "../ui/parts";
import { Problem } from "../ui/states";
import { Scanner } from "./Scanner";

export function Pairing() {
  const [text, setText] = useState("");
  const [isScanning, setScanning] = useState(false);
  const [unconfirmed, setUnconfirmed] = useState<PairingCode>();
  const [failure, setFailure] = useState<Failure>();
  const { isRunning, run } = useAction(setFailure);

  const pairWith = async (code: PairingCode, addresses?: string[]) => {
    await pair(code, addresses);
    if (["", "#/pair"].includes(location.hash)) location.replace(href());
  };
  const use = (typed: string, isFromLink = false) =>
    run(async () => {
      setFailure(undefined);
      const code = parsePairingCode(typed);
      const own = code.addresses.filter((address) => `${address}/`.startsWith(ownAddress()));
      if (own.length) await pairWith(code, own);
      // Any site can link here with a code, so a host other than the page's own is named first.
      else if (isFromLink) setUnconfirmed(code);
      else await pairWith(code);
    });

  const offered = offeredCode.value;
  useEffect(() => {
    offeredCode.value = null;
    if (offered) use(offered, true);
    // eslint-disable-next-line hooks/exhaustive-deps -- Each code is used once, when it is offered.
  }, [offered]);

  const isFirst = hosts.value.length === 0;
  return (
    <Screen title={isFirst ? "Welcome to Nucleic" : "Pair a host"}>
      {isFirst && (
        <div class="row top welcome">
          <img src="icon.svg" alt="" width={48} height={48} />
          <p>
            Answer your coding agents, review their work and land it, from anywhere. There is no
            account, and only this device and your machine can read what passes between them.
          </p>
        </div>
      )}
      <Form class="card stack" onSubmit={() => use(text)}>
        <h2>Pair this device</h2>
        <p>
          On the machine where your agents run, type <code>nucleic pair</code>. Then scan its QR
          code, or paste its link here. On that machine itself, <code>nucleic web</code> does all
          this for you.
        </p>
        <Field label="Link or code">
          <TextArea
            required
            rows={3}
            autocapitalize="none"
            autocomplete="off"
            spellcheck={false}
            placeholder="nucleic1-…"
            value={text}
            onText={setText}
          />
        </Field>
        {failure && <Problem failure={failure} />}
        {failure && !isFirst && (
          <p>
            This device is still paired with {hosts.value.map(({ name }) => name).join(", ")}.{" "}
            <a href={href()}>Open the inbox</a>
          </p>
        )}
        <div class="actions">
          <Button icon={ScanLine} disabled={isRunning} onClick={() => setScanning(true)}>
            Scan the QR code
          </Button>
          <Button type="submit" kind="primary" isBusy={isRunning}>
            {isRunning ? "Pairing" : "Pair"}
          </Button>
        </div>
      </Form>
      {isScanning && <Scanner onScanned={use} onClose={() => setScanning(false)} />}
      {unconfirmed && (
        <Confirm
          title="Pair with this host?"
          verb="Pair"
          onConfirm={() => pairWith(unconfirmed)}
          onClose={() => setUnconfirmed(undefined)}
        >
          <p>
            Go on only if you have just run <code>nucleic pair</code> yourself. The link leads to:
          </p>
          <pre class="code">
            {unconfirmed.addresses.map((address) => new URL(address).host).join("\n")}
          </pre>
        </Confirm>
      )}
    </Screen>
  );
}
