from wrapclaude.cli import main

main()
