"""What any process needs: settings, credentials, the network and logging."""
