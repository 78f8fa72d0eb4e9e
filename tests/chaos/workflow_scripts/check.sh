grep -qs broken flaky.state && touch "$MARKS/checked"
! grep -s -e broken -e '<<<<<<<' ./*.state ./*.txt | grep .
