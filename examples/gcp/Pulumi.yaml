name: gcp-example
runtime: yaml
description: An IAM binding that removes the grant of an IAM member

resources:
  orders:
    type: gcp:pubsub/topic:Topic
    properties:
      name: orders

  # A binding owns one role of the topic, and removes every member that it does not list.
  publishers:
    type: gcp:pubsub/topicIAMBinding:TopicIAMBinding
    properties:
      topic: ${orders.name}
      role: roles/pubsub.publisher
      members: ["group:checkout@example.com"]

  # No conflict: this is another role.
  auditor:
    type: gcp:pubsub/topicIAMMember:TopicIAMMember
    properties:
      topic: ${orders.id}
      role: roles/pubsub.viewer
      member: group:audit@example.com

  # The conflict. To fix it, delete this resource and add its member to the binding.
  conflicting:
    type: gcp:pubsub/topicIAMMember:TopicIAMMember
    properties:
      topic: ${orders.id}
      role: roles/pubsub.publisher
      member: group:returns@example.com
