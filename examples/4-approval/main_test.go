package main

func Example() {
	main()
	// Output:
	// asked about Refund {"dollars":500}
	// asked about Refund {"dollars":50}
	// refunded $50
	// I refunded $50.
}
