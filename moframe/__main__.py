from moframe.cli import main

main()
