if grep -qs rude disputed.state; then
    touch "$MARKS/rejected"
    echo '{"verdict": "reject", "summary": "It is rude."}'
else
    echo '{"verdict": "approve"}'
fi
