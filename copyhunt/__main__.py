from copyhunt.cli import main

main()
