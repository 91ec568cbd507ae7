"""Any web page as an environment."""
