"""slim's input pipeline: a Dataset names files and a decoder, and a provider reads them through queues."""
