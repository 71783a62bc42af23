package catalog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/value"
)

func TestParseTemplate(t *testing.T) {
	actual, err := ParseTemplate("{a.b|.c|.|@region|'x.y'}/{d}")
	require.NoError(t, err)
	assert.Equal(t, Template{Parts: [][]Source{
		{
			{From: FromInputs, Path: value.NewPath("a", "b")}, {From: FromEntry, Path: value.NewPath("c")}, {From: FromEntry},
			{From: FromRegion}, {Text: "x.y"},
		},
		{{Text: "/"}},
		{{From: FromInputs, Path: value.NewPath("d")}},
	}}, actual)
	assert.Equal(t, []string{"a", "d"}, actual.Inputs())
}

// FuzzTemplate checks that no placeholder has many values.
func FuzzTemplate(f *testing.F) {
	for _, text := range []string{"self", "a[].b{}", "{a.b|'c'}/{.}", "{@subject}_{.a}_{@each}", "{'", "{a{}}", "a{}[]"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		template, err := ParseTemplate(text)
		if err != nil {
			return
		}
		require.Equal(t, text == "", template.IsZero())
		require.NotContains(t, template.Inputs(), "")
		for _, part := range template.Parts {
			for _, source := range part {
				require.False(t, source.Path.HasFanOut())
			}
		}
	})
}
