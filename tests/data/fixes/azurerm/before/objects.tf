resource "azurerm_virtual_network" "objects" {
  name                = "objects"
  resource_group_name = "main"
  location            = "westeurope"
  address_space       = ["10.0.0.0/16"]

  subnet = [
    {
      name           = "web" # faces the load balancer
      address_prefix = "10.0.1.0/24"
      security_group = null
      id             = null
    },
    { name = "db", address_prefix = "10.0.2.0/24", security_group = "", id = null },
  ]
}

variable "subnets" {
  type = list(object({ name = string, address_prefix = string, security_group = string, id = string }))
}

resource "azurerm_virtual_network" "computed_objects" {
  name                = "computed"
  resource_group_name = "main"
  location            = "westeurope"
  address_space       = ["10.0.0.0/16"]
  subnet              = var.subnets
}
