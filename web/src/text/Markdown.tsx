// Draws Markdown's tokens as elements. No HTML is ever parsed, and no image is ever fetched.
import { Lexer, type MarkedToken, type Token } from "marked";
import { h, type ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./highlight";

const CHARS_MAX = 100_000; // A longer text would block the page while it is parsed.

export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => parsed(text) ?? <p class="prewrap">{text}</p>, [text]);
  return <div class="markdown">{content}</div>;
}

function parsed(text: string): ComponentChildren {
  try {
    return text.length > CHARS_MAX ? null : all(Lexer.lex(text, { gfm: true, breaks: true }));
  } catch {
    return null; // Deep nesting overflows the stack.
  }
}

const all = (tokens: Token[]): ComponentChildren => (tokens as MarkedToken[]).map(drawn);

function drawn(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{all(token.items)}</ol>
      ) : (
        <ul>{all(token.items)}</ul>
      );
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <Code text={token.text} language={token.lang?.split(" ")[0] ?? ""} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer">
          {all(token.tokens)}
        </a>
      ) : (
        <span title={token.href}>{all(token.tokens)}</span>
      );
    case "image":
      return <span class="muted">[image not loaded: {token.text || token.href}]</span>;
    case "table":
      return (
        <div class="table-scroller" tabIndex={0}>
          <table>
            <thead>
              <tr>
                {token.header.map((cell) => (
                  <th>{all(cell.tokens)}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {token.rows.map((row) => (
                <tr>
                  {row.map((cell) => (
                    <td>{all(cell.tokens)}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      );
    case "text":
      // `text` is prepared for HTML: it has &amp; for &, and turns &#x202e; into a hidden character.
      return token.tokens ? all(token.tokens) : token.raw;
    case "escape":
      return token.text;
    case "space":
      return null;
    case "html":
      return token.block ? <p class="prewrap">{token.raw}</p> : token.raw;
    case "def":
      return <p class="muted">{token.raw}</p>;
  }
}
