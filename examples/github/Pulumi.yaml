name: github-example
runtime: yaml
description: A list of team members that removes a TeamMembership

resources:
  platform:
    type: github:index/team:Team
    properties:
      name: Platform Engineering

  # TeamMembers removes every member of the team that it does not list.
  members:
    type: github:index/teamMembers:TeamMembers
    properties:
      teamSlug: ${platform.slug}
      members:
        - username: example-maintainer
          role: maintainer

  # The conflict. To fix it, delete this resource and add the user to the list.
  conflicting:
    type: github:index/teamMembership:TeamMembership
    properties:
      teamId: ${platform.id}
      username: example-member
