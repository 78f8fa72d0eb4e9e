/** The connection ended. `code` is the WebSocket's close code, if the other side gave one. */
export class Closed extends Error {
  constructor(readonly code?: number) {
    super("The connection closed.");
  }
}

/** A WebSocket whose frames are read with `await`. */
export class Socket {
  private readonly socket: WebSocket;
  private readonly frames: Uint8Array[] = [];
  private closed: Closed | undefined;
  private onChange: () => void = () => undefined;

  constructor(address: string) {
    this.socket = new WebSocket(address);
    this.socket.binaryType = "arraybuffer";
    this.socket.onopen = () => this.onChange();
    this.socket.onclose = ({ code }) => this.close(code);
    this.socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      if (!this.closed) this.frames.push(new Uint8Array(data));
      this.onChange();
    };
  }

  async opened(): Promise<void> {
    while (this.socket.readyState !== WebSocket.OPEN) await this.change();
  }

  async receive(): Promise<Uint8Array> {
    for (;;) {
      const frame = this.frames.shift();
      if (frame) return frame;
      await this.change();
    }
  }

  send(frame: Uint8Array) {
    if (!this.closed) this.socket.send(frame as Uint8Array<ArrayBuffer>);
  }

  /** Takes effect at once. On a dead network, the browser's own close event can take minutes. */
  close(code?: number) {
    this.closed ??= new Closed(code);
    this.socket.close();
    this.onChange();
  }

  private async change(): Promise<void> {
    if (this.closed) throw this.closed;
    await new Promise<void>((resolve) => (this.onChange = resolve));
  }
}
