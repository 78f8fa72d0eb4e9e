from nucleic.cli.main import main

main()
