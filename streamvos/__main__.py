from streamvos.cli.main import main

main()
