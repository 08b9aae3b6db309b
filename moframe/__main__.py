from moframe.commands.main import main

main()
