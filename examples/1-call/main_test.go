package main

func Example() {
	main()
	// Output:
	// A loop in which a model asks for tools.
}
