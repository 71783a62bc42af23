name: azure-example
runtime: yaml
description: A virtual network whose inline subnets delete a Subnet

resources:
  group:
    type: azure-native:resources:ResourceGroup

  # With subnets set, every update of the network deletes the subnets that it does not list.
  network:
    type: azure-native:network:VirtualNetwork
    properties:
      resourceGroupName: ${group.name}
      addressSpace:
        addressPrefixes: [10.0.0.0/16]
      subnets:
        - name: web
          addressPrefix: 10.0.1.0/24

  # The conflict. To fix it, delete this resource and add the subnet to the network's list.
  conflicting:
    type: azure-native:network:Subnet
    properties:
      resourceGroupName: ${group.name}
      virtualNetworkName: ${network.name}
      subnetName: database
      addressPrefix: 10.0.2.0/24
