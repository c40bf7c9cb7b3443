_target_: thali.model.forms.StructuralForms
