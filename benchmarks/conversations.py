"""Makes up varied conversations from the prose, identifiers and paths of Python's own library."""

import itertools
import random
import re
import sysconfig
from pathlib import Path

from nucleic.core.transcript import events as e

_SENTENCE = re.compile(r"\b[A-Z][a-z]+ [\w\s,'()-]{25,200}\.(?=\s)")
_DEFINITION = re.compile(r"(?:def|class) (\w{6,})")
_CHINESE = (
    "我们 需要 修复 数据库 连接 的 问题 请 检查 测试 已经 通过 配置 文件 用户 登录 失败 缓存 接口 "
    "返回 错误 日志 性能 优化 部署 服务器 更新 依赖 版本 删除 添加 函数 参数 锁 在 了 和 是 没有"
)
_JAPANESE = (
    "テスト を 修正 しました データベース の 接続 が 失敗 します 設定 ファイル に 追加 "
    "してください エラー は 確認 ログ 関数 変更 削除 認証 キャッシュ 更新 と で "
    "問題 あります 実行 結果 鍵"
)
_COMMANDS = (
    "pytest -q {path} -k {name}",
    "git diff {hash} -- {path}",
    "rg -n '{name}' src/",
    "git commit -m '{sentence}'",
    "sed -n '{number},+40p' {path}",
    "ruff check {path} && mypy {path}",
    "npm run test -- --grep {name}",
)


class Author:
    """The same seed gives the same conversations, on the same version of Python."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        library = Path(sysconfig.get_path("stdlib"))
        files = sorted(f for f in library.rglob("*.py") if "site-packages" not in f.parts)
        source = "\n".join(file.read_text(errors="replace") for file in files)
        self._sentences = sorted({" ".join(found.split()) for found in _SENTENCE.findall(source)})
        self._names = sorted(set(_DEFINITION.findall(source)))
        self.paths = [f"src/{file.relative_to(library)}" for file in files]

    def conversation(self, count, worktree):
        """A tenth are prompts, half are replies, and the rest are tool calls.

        One conversation in five is in Chinese or Japanese.
        """
        language = self._random.choices((None, _CHINESE, _JAPANESE), (8, 1, 1))[0]
        turn = ("prompt", *("reply", "call") * 4, "reply")
        for number, part in enumerate(itertools.islice(itertools.cycle(turn), count)):
            if part == "call":
                yield self._call(f"call-{number}", worktree)
            elif part == "reply":
                yield e.Message(text=self._prose(language))
            else:
                yield e.PromptQueued(text=self._prose(language))

    def _prose(self, language):
        sentences = 1 + min(int(self._random.expovariate(0.35)), 40)
        mention = f"See `{self._random.choice(self._names)}` in the file {self._path()}."
        return " ".join([*(self._sentence(language) for _ in range(sentences)), mention])

    def _sentence(self, language):
        if language is None:
            return self._random.choice(self._sentences)
        return "".join(self._random.choices(language.split(), k=self._random.randint(6, 16))) + "。"

    def _path(self):
        return self._random.choice(self.paths)

    def _call(self, tool_id, worktree):
        tool, path = self._random.choice(("Bash", "Bash", "Read", "Edit")), self._path()
        if tool != "Bash":
            given = {"file_path": f"{worktree}/{path}"}
            return e.ToolStarted(tool_id=tool_id, tool=tool, summary=path, input=given)
        command = self._random.choice(_COMMANDS).format(
            path=path,
            name=self._random.choice(self._names),
            hash=f"{self._random.getrandbits(40):010x}",
            number=self._random.randint(1, 2000),
            sentence=self._sentence(None),
        )
        given = {"command": command}
        return e.ToolStarted(tool_id=tool_id, tool=tool, summary=command[:200], input=given)
