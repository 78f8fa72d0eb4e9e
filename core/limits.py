"""Every bound, by name. docs/reference/reliability.md says what happens past each one."""

KIB = 1024
MIB = 1024 * KIB

# What people give us.
PROMPT_BYTES_MAX = 1_000_000  # Codex refuses more than 1,048,576 characters.
QUEUED_PROMPTS_MAX = 100
ATTACHMENTS_MAX = 10  # For one prompt.
ATTACHMENTS_BYTES_MAX = 10 * MIB  # For all of one prompt's attachments together.
FALLBACKS_MAX = 8
NAME_CHARS_MAX = 64
AGENT_ARGS_BYTES_MAX = 64 * KIB
CONFIG_BYTES_MAX = 1 * MIB
RULE_CHARS_MAX = 2_000
BUDGET_MAX = 1_000_000_000_000

# What agents give us.
LINE_BYTES_MAX = 64 * MIB  # Real agents send 7 MB lines.
NESTING_MAX = 64
STDERR_TAIL_BYTES = 8 * KIB
PENDING_APPROVALS_MAX = 100
AGENT_INPUT_BYTES_MAX = 128 * MIB  # Written to an agent that is not reading.
MCP_HEAD_BYTES_MAX = 16 * KIB
MCP_BODY_BYTES_MAX = 16 * MIB
MCP_CONNECTIONS_MAX = 128  # Room for every pending approval, and for their cancellation.

# What a sandbox connects to.
PROXY_CONNECTIONS_MAX = 256  # At once, forwarded ports included.
PROXY_HEAD_BYTES_MAX = 64 * KIB
NETWORK_REQUESTS_MAX = 16  # Hosts that wait for a person at once.
NETWORK_WAITING_MAX = 64  # Connections that wait for those answers.
NETWORK_HOSTS_MAX = 200  # Requests in one turn, the automatic ones included.
NETWORK_NOTICES_MAX = 50  # For one agent process or script.

# Classing a tool call.
COMMAND_BYTES_MAX = 64 * KIB
COMMAND_OPERATORS_MAX = 1_000
COMMAND_NESTING_MAX = 32
CLASSIFY_STEPS_MAX = 30_000
CLASSIFY_CPU_MS_MAX = 1_000

# What setup, teardown and check commands give us.
SCRIPT_OUTPUT_BYTES_MAX = 1 * MIB
SCRIPT_FILE_BYTES_MAX = 128 * MIB

# What a checkpoint copies into the user's repository.
CHECKPOINT_FILE_BYTES_MAX = 10 * MIB
CHECKPOINT_NEW_FILES_MAX = 5_000
CHECKPOINT_NEW_BYTES_MAX = 100 * MIB

# Storage.
ROW_BYTES_MAX = 256 * KIB
PREVIEW_CHARS_MAX = 2_000
REMEMBERED_COMMANDS = 256
REMEMBERED_ANSWERS = 32
CAPTURE_BYTES_MAX = 64 * MIB
CAPTURES_KEPT_MAX = 8

# Between our own processes.
MESSAGE_BYTES_MAX = 16 * MIB
INBOX_COMMANDS_MAX = 128
INBOX_READS_MAX = 4
BUS_QUEUE_MESSAGES_MAX = 256
BUS_BATCH_BYTES_MAX = 128 * KIB

# Workflows.
WORKFLOW_TASKS_MAX = 1_000
ROUNDS_MAX = 20
ATTEMPTS_MAX = 8  # At one task, and in one `best-of`.
AFTER_SESSIONS_MAX = 32
REVIEW_PATCH_CHARS_MAX = 200_000

# Code that travels to a host, and work that comes back.
INCLUDED_FILES_BYTES_MAX = 10 * MIB
FETCHED_BYTES_MAX = 2048 * MIB

# Delegation.
DELEGATION_DEPTH_MAX = 2  # Children and grandchildren.
CHILDREN_MAX = 8  # Of one parent, leaving out those that are stopped.
DESCENDANTS_MAX = 50  # Under one session or MCP client, leaving out those that are removed.
DELEGATION_CALLS_MAX = 16  # At once, from one agent or MCP client.
DELEGATION_WAIT_S_MAX = 3_600
DELEGATION_TEXT_CHARS_MAX = 20_000  # The replies, the patch or the list of files in one result.

# The watch on a pull request.
WATCH_FIXES_MAX = 100  # The most that `max_fixes` may be set to.
WATCHED_ITEMS_MAX = 100  # The newest checks, comments, reviews, threads and replies that are read.
WATCH_LOG_LINES_MAX = 60
WATCH_PROMPT_BYTES_MAX = 100_000
