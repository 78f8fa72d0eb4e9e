# What the agent does for any prompt. The files decide that, so a turn that is cut off can go on.
# MARKS names a folder in which the agents, the check and the reviewer leave marks.
task=${PWD##*/day-}
task=${task%%-*}

await() { until [ -e "$MARKS/$1" ]; do sleep 0.05; done; }

case $task in
left | right) # Both start before either lands, so the second to land has a real conflict.
    touch "$MARKS/$task"
    await left
    await right
    if grep -qs '<<<<<<<' shared.txt; then
        printf 'left\nright\n' > shared.txt
    elif [ ! -e shared.txt ]; then
        echo "$task" > shared.txt
    fi
    ;;
flaky) [ -e "$MARKS/checked" ] && echo good > flaky.state || echo broken > flaky.state ;;
disputed) [ -e "$MARKS/rejected" ] && echo good > disputed.state || echo rude > disputed.state ;;
hopeless) echo "broken $$" >> hopeless.state ;;
last) await calm ;;
esac
echo "$task" > "$task.txt"
