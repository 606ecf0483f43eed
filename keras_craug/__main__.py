from keras_craug.cli import main

main()
