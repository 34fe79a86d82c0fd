from refundry.cli.main import main

main()
