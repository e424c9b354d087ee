from tsafta.cli.app import main

main()
